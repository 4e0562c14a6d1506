"""The default backend: a frozen DINOv2 backbone under small fitted heads."""
