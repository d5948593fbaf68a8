"""The one model that default flags download. It judges labels, and its word table gives the fast models their words."""

import os

SHIPPED_DEFAULT = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
DEFAULT_MODEL = os.environ.get("RELNOISE_ENTAILMENT_MODEL", SHIPPED_DEFAULT)


def is_off(name: object) -> bool:
    return str(name).lower() == "none"
