"""Compress, restore, check and summarise whole bags, scan files and folders."""

from serlic_ros.convert.checks.verdict import Verdict
from serlic_ros.convert.checks.verification import verify
from serlic_ros.convert.exporting import ExportedFile, export
from serlic_ros.convert.report import Report, Result
from serlic_ros.convert.run import compress, decompress
from serlic_ros.convert.summary import Summary, summarize

__all__ = [
    "ExportedFile", "Report", "Result", "Summary", "Verdict",
    "compress", "decompress", "export", "summarize", "verify",
]  # fmt: skip
