"""Ctrl-C, the GIL, worker processes and the end of the interpreter."""

import inspect
import os
import signal
import subprocess
import threading

import frameweir
import pytest
from support import TIMEOUT, number_of, numbered, python_command, run, write_numbered

WAITS = {
    "pull": "frameweir.Pipeline().input((8, 8)).output().pull()",
    "wait": "p = frameweir.Pipeline(); p.input((8, 8)).for_each(print); p.wait()",
    "open": "frameweir.open(sys.argv[1])",
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait(wait, tmp_path):
    os.mkfifo(tmp_path / "silent")
    code = f"""
import frameweir, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
frameweir.get_device()
threading.Timer(0.3, print, ["waiting"], {{"flush": True}}).start()
{WAITS[wait]}
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(python_command(code, tmp_path / "silent"), **pipes) as child:
        try:
            assert child.stdout.readline() == "waiting\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=TIMEOUT)[1].endswith("KeyboardInterrupt\n")
        finally:
            child.kill()
    assert child.returncode == -signal.SIGINT


def test_another_thread_runs_while_one_waits():
    with frameweir.Pipeline() as pipeline:
        source = pipeline.input((200, 120))
        output = source.output()
        threading.Timer(0.1, source.push, [numbered(4)]).start()
        assert number_of(output.pull(TIMEOUT)) == 4


def test_python_exits_quietly_with_everything_in_use(clip):
    code = """
import frameweir, numpy, threading
video = frameweir.open(sys.argv[1], memory="host")
frames = iter(video)
held = [numpy.from_dlpack(next(frames)), video[5]]
loader = frameweir.load_clips([(open(sys.argv[1], "rb"), [50])] * 99, size=(8, 8))
held.append(next(loader))
pipeline, busy = frameweir.Pipeline(), threading.Event()
pipeline.decode(sys.argv[1], live=True).for_each(lambda step: (held.append(step), busy.set()))
pipeline.start()
busy.wait()
"""
    assert run(python_command(code, clip)).stderr == ""


def test_a_pipeline_may_be_dropped_by_its_own_stage(tmp_path):
    clip = write_numbered(tmp_path / "own.mp4", 5)
    holder, done = [frameweir.Pipeline()], threading.Event()
    started = threading.Event()

    def drop(step):
        started.wait(TIMEOUT)
        holder.clear()
        done.set()

    holder[0].decode(clip).for_each(drop)
    holder[0].start()
    started.set()
    assert done.wait(TIMEOUT)
    while any(os.path.realpath(fd.path) == str(clip) for fd in list(os.scandir("/proc/self/fd"))):
        threading.Event().wait(0.01)


# A DataLoader's workers are processes of multiprocessing that inherit or unpickle the data set.
WORKERS = """
import multiprocessing, sys
import frameweir, support

def read(video):
    try:
        print(support.number_of(video[17]), "on", video.device.id)
    except frameweir.Error as error:
        print(error)

if __name__ == "__main__":
    path, method, device = sys.argv[1:]
    video = frameweir.open(path, device=device, software=True)
    video[0]
    worker = multiprocessing.get_context(method).Process(target=read, args=(video,))
    worker.start()
    worker.join()
    video[1]
    sys.exit(worker.exitcode)
"""


@pytest.fixture
def run_worker(clip, tmp_path):
    (tmp_path / "workers.py").write_text(WORKERS)
    code = "import runpy; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    return lambda *words, env=None: run(
        python_command(code, tmp_path / "workers.py", clip, *words), env
    )


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_reads_a_video_that_its_parent_has_used(run_worker, method):
    assert run_worker(method, "cpu").stdout == "17 on cpu\n"


def test_a_worker_forked_after_cuda_is_told_to_spawn(run_worker, fake_driver):
    remedy = 'multiprocessing_context="spawn"'
    assert remedy in run_worker("fork", "cuda", env=fake_driver).stdout

    automatic = run_worker("fork", "auto", env=fake_driver)
    assert automatic.stdout == "17 on cpu\n" and remedy in automatic.stderr


def test_importing_needs_no_array_library_and_starts_no_thread():
    code = """
import frameweir, os
print({"numpy", "torch"} & set(sys.modules), len(os.listdir("/proc/self/task")))
"""
    assert run(python_command(code)).stdout == "set() 1\n"


def test_all_that_is_public_has_a_docstring():
    for name in frameweir.__all__:
        public = getattr(frameweir, name)
        members = vars(public) if inspect.isclass(public) else {}
        functions = [
            member
            for key, member in members.items()
            if key[0] != "_" and (inspect.isfunction(member) or isinstance(member, property))
        ]
        assert all(each.__doc__ for each in (public, *functions)), name
