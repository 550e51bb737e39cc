"""Scores generative models, locally or on a genscore server."""

from ._client import Client
from ._comparison import Comparison
from ._errors import Error, JobError, RunWarning, ServerError, Unreachable
from ._extraction.extract import extract_features
from ._extraction.extractor import Extractor
from ._extraction.features import Features
from ._extraction.loading import load_extractor
from ._job import Job
from ._local import compare, score
from ._replies import Best, Dataset, Note, Result
from ._run import Run
from ._step_writer import StepWriter

__all__ = [
    "Best",
    "Client",
    "Comparison",
    "Dataset",
    "Error",
    "Extractor",
    "Features",
    "Job",
    "JobError",
    "Note",
    "Result",
    "Run",
    "RunWarning",
    "ServerError",
    "StepWriter",
    "Unreachable",
    "compare",
    "extract_features",
    "load_extractor",
    "score",
]
