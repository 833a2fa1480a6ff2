# Fewer draws and data sets: the same pages sooner, with larger Monte Carlo errors.
