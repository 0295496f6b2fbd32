"""Windows' job objects, which stand in for process groups: a job is ended as a whole."""

import ctypes
import sys
from ctypes import wintypes

import psutil

assert sys.platform == "win32"  # This also tells a type checker on another system to stop here.

CREATE_SUSPENDED = 0x4

_PROCESS_SET_QUOTA_AND_TERMINATE = 0x100 | 0x1
_EXTENDED_LIMIT_INFORMATION = 9
_LIMIT_BREAKAWAY_OK = 0x800
_LIMIT_KILL_ON_JOB_CLOSE = 0x2000

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class _BasicLimits(ctypes.Structure):
    """JOBOBJECT_BASIC_LIMIT_INFORMATION."""

    _fields_ = [
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set_sizes", ctypes.c_size_t * 2),
        ("active_process_limit", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("priority_and_scheduling_classes", wintypes.DWORD * 2),
    ]


class _ExtendedLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = [
        ("basic", _BasicLimits),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory_limits_and_peaks", ctypes.c_size_t * 4),
    ]


class WindowsJob:
    """A program and all that it starts. Windows kills them when the job is closed, or bakeoff dies.

    A daemon may leave on purpose with CREATE_BREAKAWAY_FROM_JOB, as it may with `setsid` elsewhere.
    """

    def __init__(self) -> None:
        self._handle = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        limits = _ExtendedLimits(_BasicLimits(flags=_LIMIT_KILL_ON_JOB_CLOSE | _LIMIT_BREAKAWAY_OK))
        _checked(
            _kernel.SetInformationJobObject(
                self._handle,
                _EXTENDED_LIMIT_INFORMATION,
                ctypes.byref(limits),
                ctypes.sizeof(limits),
            )
        )

    def adopt(self, pid: int) -> None:
        """Take in a process that was created suspended, and so has no child yet, and let it run."""
        opened = _kernel.OpenProcess(_PROCESS_SET_QUOTA_AND_TERMINATE, False, pid)
        process = wintypes.HANDLE(_checked(opened))
        try:
            _checked(_kernel.AssignProcessToJobObject(self._handle, process))
            psutil.Process(pid).resume()
        except psutil.Error as error:
            raise OSError(str(error)) from None
        finally:
            _kernel.CloseHandle(process)

    def kill(self) -> None:
        """Kill every process in the job, and release it. A second call does nothing."""
        if self._handle:
            _kernel.TerminateJobObject(self._handle, 1)
            _kernel.CloseHandle(self._handle)
            self._handle = wintypes.HANDLE()


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
