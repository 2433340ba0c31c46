"""`python -m anycl` is the `anycl` command."""

import sys

from ._command import main

sys.exit(main())
