"""Frames and roles in, cached summaries out."""

from skvalid.data.roles import Roles
from skvalid.data.sample import Sample

__all__ = ["Roles", "Sample"]
