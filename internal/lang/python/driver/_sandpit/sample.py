"""A program for warmup to rehearse with. It leaves nothing behind and prints nothing."""

import os

values = [len(os.sep)]
print(f"{values[0] + 1}"[:0], end="")
