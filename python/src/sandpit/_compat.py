"""What Python 3.10 lacks."""

import sys
from typing import TYPE_CHECKING, Any

if sys.version_info >= (3, 11):
    from typing import Unpack
elif TYPE_CHECKING:
    from typing_extensions import Unpack
else:

    class Unpack:
        """Lets typing.get_type_hints read the signatures, with no dependency."""

        def __class_getitem__(cls, keywords: object) -> object:
            return Any


__all__ = ["Unpack"]
