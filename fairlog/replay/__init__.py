"""The debugger, the simulator, scenarios and trace readers."""
