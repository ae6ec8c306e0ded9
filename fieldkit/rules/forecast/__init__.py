"""Forecasts the finish by simulating the racks that remain with the step times recorded so far."""
