"""The built-in checks, for `Suite(checks=[...])`.

    from bakeoff import checks

    checks.equals("{{ expected }}", ignore_case=True)
    checks.contains("sorry", not_=True)

Each takes what its entry in a suite file takes. The keys `not` and `with` are spelled `not_` and
`with_`. Editors and type checkers read the signatures from `__init__.pyi`, which docs/generate.py
writes from the declarations.
"""

from bakeoff.checks.classes import *  # noqa: F403
from bakeoff.checks.files import *  # noqa: F403
from bakeoff.checks.functions import *  # noqa: F403
from bakeoff.checks.judging import *  # noqa: F403
from bakeoff.checks.meaning import *  # noqa: F403
from bakeoff.checks.numeric import *  # noqa: F403
from bakeoff.checks.ranking import *  # noqa: F403
from bakeoff.checks.spending import *  # noqa: F403
from bakeoff.checks.structured import *  # noqa: F403
from bakeoff.checks.tabular import *  # noqa: F403
from bakeoff.checks.text import *  # noqa: F403
from bakeoff.checks.trace import *  # noqa: F403
from bakeoff.checks.word_overlap import *  # noqa: F403
