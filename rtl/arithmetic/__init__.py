"""Pipelined floating-point units: unpack, raw arithmetic with a sticky bit, then one shared rounder."""
