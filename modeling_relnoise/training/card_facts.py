"""What a model's card says of its training."""

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.hub.card import add_to_card
from modeling_relnoise.training.arguments import RelNoiseTrainingArguments
from modeling_relnoise.training.rounds import Rounds


def record_on_card(
    args: RelNoiseTrainingArguments, rounds: Rounds, validation: Corpus, metrics: dict[str, float]
) -> None:
    """Records counts and numbers only: other settings may name the user's files or quote their text."""
    corpus, denoiser = rounds.batches.corpus, rounds.denoiser
    settings = {k: v for k, v in denoiser.settings.items() if isinstance(v, int | float) or k == "form"}
    add_to_card(
        rounds.batches.model,
        results={"validation": {name: value for name, value in metrics.items() if isinstance(value, float)}},
        labels=dict(zip(corpus.relations, corpus.labels.sum(axis=0).tolist(), strict=True)),
        data={
            "Training sentences": len(corpus.tokens.texts),
            "Training pairs": len(corpus),
            "Validation sentences": len(validation.tokens.texts),
            "Validation pairs": len(validation),
        },
        denoising=rounds.plan.counts(corpus),
        recipe={
            "denoiser": denoiser.title,
            **{f"denoiser_settings.{name}": value for name, value in settings.items()},
            **({"max_steps": args.max_steps} if args.max_steps > 0 else {"num_train_epochs": args.num_train_epochs}),
            "round kept": rounds.plan.round + 1,
            "learning_rate": args.learning_rate,
            "total batch size": args.per_device_train_batch_size * args.gradient_accumulation_steps * args.world_size,
            "seed": args.seed,
        },
    )
