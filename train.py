"""`relnoise train`, as a script for `torchrun` and `accelerate launch`."""

import sys

from relnoise_cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
