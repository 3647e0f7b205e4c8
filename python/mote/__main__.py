"""`python -m mote` is the `mote` command."""

import sys

import _mote

sys.exit(_mote.main())
