"""The diffusivity of a real rod, soil column or borehole, from a log of its temperatures."""

from heatbvm.records.fitting import RecordFit, fit_record
from heatbvm.records.reading import read_record
from heatbvm.records.record import Record

__all__ = ["Record", "RecordFit", "fit_record", "read_record"]
