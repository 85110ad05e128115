"""What checks return: plain data, and its JSON form."""

from skvalid.results.answers import QUESTIONS, Answer, Ground
from skvalid.results.charts import Axis, Chart, Heatmap, Layer, Panels, Plot, Rule
from skvalid.results.comparison import Comparison, Difference
from skvalid.results.folds import FoldReports
from skvalid.results.light import Direction, Light, worst_light
from skvalid.results.report import Report
from skvalid.results.report_json import SampleRecord
from skvalid.results.result import Result
from skvalid.results.review import Action, Override, Remark, Review, Signature

__all__ = [
    "QUESTIONS",
    "Action",
    "Answer",
    "Axis",
    "Chart",
    "Comparison",
    "Difference",
    "Direction",
    "FoldReports",
    "Ground",
    "Heatmap",
    "Layer",
    "Light",
    "Override",
    "Panels",
    "Plot",
    "Remark",
    "Report",
    "Result",
    "Review",
    "Rule",
    "SampleRecord",
    "Signature",
    "worst_light",
]
