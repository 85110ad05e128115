"""Keep reports in MLflow, which is imported on first use only."""

from skvalid.tracking.evaluation import mlflow_metrics
from skvalid.tracking.logger import MlflowLogger

__all__ = ["MlflowLogger", "mlflow_metrics"]
