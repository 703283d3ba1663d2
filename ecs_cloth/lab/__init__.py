"""The textile laboratory's tests, run on a `Fabric`; and fitting one to their results."""

from .draping import cantilever, cusick_drape
from .fitting import Fit, Measurement, fit
from .pulling import ball_burst, bias_extension, grab_tensile, strip_tensile, trouser_tear
from .result import Result

__all__ = [
    "Fit",
    "Measurement",
    "Result",
    "ball_burst",
    "bias_extension",
    "cantilever",
    "cusick_drape",
    "fit",
    "grab_tensile",
    "strip_tensile",
    "trouser_tear",
]
