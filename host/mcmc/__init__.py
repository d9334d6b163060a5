"""Metropolis-coupled MCMC over trees and substitution models, on any engine."""

from phylocore.host.mcmc.analysis import Watcher, analyse, saved_settings
from phylocore.host.mcmc.consensus import Consensus, robinson_foulds
from phylocore.host.mcmc.estimates import Estimate
from phylocore.host.mcmc.settings import Settings
from phylocore.host.mcmc.summary import Result, Split

__all__ = [
    "Consensus",
    "Estimate",
    "Result",
    "Settings",
    "Split",
    "Watcher",
    "analyse",
    "robinson_foulds",
    "saved_settings",
]
