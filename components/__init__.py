"""Components of the worked plug-ins, laid out as in a project of your own."""
