"""Tells the robust-tcav command which jobs start and fail. Snakemake finds a logger plugin by its package's name."""

import json
import logging
import sys

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent


class LogHandler(LogHandlerBase):
    # With no stream or file of its own, it leaves Snakemake's output as it is. With a filter, --quiet hides nothing.
    writes_to_stream = writes_to_file = has_formatter = needs_rulegraph = False
    has_filter = True

    def emit(self, record: logging.LogRecord) -> None:
        from robust_tcav.core.messages import EVENT  # not at the top: Snakemake imports its plugins for any workflow

        fields = vars(record)
        if (started := fields.get("event") == LogEvent.JOB_INFO) or record.levelno >= logging.ERROR:
            message = fields.get("rule_msg") or record.getMessage()
            event = {"started": started, "rule": fields.get("rule_name"), "message": message, "logs": fields.get("log")}
            sys.stderr.write(f"{EVENT}{json.dumps(event, default=str)}\n")
            sys.stderr.flush()
