"""Components: data, and thin handles on their rows in the stores."""
