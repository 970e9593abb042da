"""Gymnasium environments and wrappers for lyapd. See lyap-gymnasium(3)."""
import gymnasium

from lyapd.gymnasium.plant import PlantEnv
from lyapd.gymnasium.single import SafetyFilter
from lyapd.gymnasium.vector import VectorSafetyFilter

__all__ = ["PlantEnv", "SafetyFilter", "VectorSafetyFilter"]

gymnasium.register("lyapd/Plant-v0", entry_point="lyapd.gymnasium:PlantEnv")
