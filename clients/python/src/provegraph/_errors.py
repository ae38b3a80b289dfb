"""The errors of this package."""


class ProvegraphError(Exception):
    """The base of every error of this package. No message holds a private value."""


class InputError(ProvegraphError):
    """An argument is unusable: a signal is missing, a file is damaged, or the service refuses the request."""


class WitnessError(ProvegraphError):
    """The input is well formed, but the circuit rejects it."""


class MachineError(ProvegraphError):
    """The prover, its card or the network failed. The same call may succeed later."""


class Cancelled(ProvegraphError):
    """The call's event was set, or its timeout passed."""
