// Starts what every page shares.
