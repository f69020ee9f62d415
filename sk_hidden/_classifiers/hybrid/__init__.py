"""The hybrid: a wide fixed hidden layer, a closed-form output layer, and the PHMM."""
