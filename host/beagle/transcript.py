"""MrBayes says only in its output that it is leaving BEAGLE aside, and sometimes that it has failed."""

import re
from collections import deque

from phylocore.errors import InputError

_OWN_CALCULATOR = re.compile(r"Using (?:standard|unknown) .*likelihood calculator for division (\d+)")
_ERROR = re.compile(r'Error in command "|Unknown character in command string|The error occurred when reading')

_REFUSALS = {
    re.compile(r"Rates += Adgamma"): "rates=adgamma needs MrBayes's own likelihood code",
    re.compile(r"Parsmodel += Yes"): "parsmodel=yes has no likelihood for the accelerator to compute",
    re.compile(r"Non-beagle version"): "report ancstates, siterates, possel and siteomega run on the CPU",
    re.compile(r"There are results from a previous run"): (
        "an earlier run's results have the same names: change mcmc filename, or replace them with --overwrite"
    ),
}

_LIKELY_CAUSES = {
    re.compile(r"Setting usebeagle to no"): "the file says usebeagle=no",
    re.compile(r"Datatype += Standard"): "it does not give standard (morphological) data to BEAGLE",
}


class Transcript:
    def __init__(self) -> None:
        self.complaint = ""
        """The lines that led up to MrBayes's first error."""
        self.names_beagle = False
        """Whether MrBayes has said that it uses BEAGLE. With redirect=yes it says nothing at all."""
        self._recent: deque[str] = deque(maxlen=3)
        self._cause = "this mb may have been built without BEAGLE"

    @property
    def last_lines(self) -> str:
        return "; ".join(self._recent)

    def read(self, line: str) -> None:
        """Raises InputError at the first sign of work that would not be the accelerator's."""
        line = line.strip()
        if line:
            self._recent.append(line)
        self.names_beagle |= line.startswith("Using BEAGLE")
        if not self.complaint and _ERROR.match(line):
            self.complaint = self.last_lines
        for sign, reason in _REFUSALS.items():
            if sign.match(line):
                raise InputError(reason)
        for sign, cause in _LIKELY_CAUSES.items():
            if sign.match(line):
                self._cause = cause
        if found := _OWN_CALCULATOR.match(line):
            raise InputError(f"MrBayes would compute partition {found[1]} on the CPU: {self._cause}")
