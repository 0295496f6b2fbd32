"""The former home of `CallPolicies`."""

from bakeoff.gateway.policy import CallPolicies

__all__ = ["CallPolicies"]
