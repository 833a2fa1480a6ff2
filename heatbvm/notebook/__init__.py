"""What a chapter needs besides the mathematics: checked parameters, prose, figures and verdicts.

Everything displayed reads well in the book and in a notebook that papermill wrote. IPython is
imported only when something is displayed.
"""

from heatbvm.notebook.checks import Checks
from heatbvm.notebook.figures import show, slider
from heatbvm.notebook.parameters import ParameterError, check_parameters
from heatbvm.notebook.results import collect, record
from heatbvm.notebook.text import number, plain, say, table

__all__ = [
    "Checks",
    "ParameterError",
    "check_parameters",
    "collect",
    "number",
    "plain",
    "record",
    "say",
    "show",
    "slider",
    "table",
]
