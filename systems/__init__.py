"""Systems of the worked plug-ins. They use the public API only."""
