"""What solvers share: constraints, the penalty, the certificate and the result."""
