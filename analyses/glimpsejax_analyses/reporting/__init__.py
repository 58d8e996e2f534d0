"""The report: one page of a study's findings, with its figures and tables as files."""

from glimpsejax_analyses.reporting.page import report

__all__ = ["report"]
