"""Splits its time three to one between two functions, one of them called back from C. Then it sleeps."""
import os
import sys
import threading
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        total = 0
        for i in range(5000):
            total += i * i  # hot line


class 工人:
    def hot(self):
        spin(0.3)  # calls spin


def key(value):
    spin(0.1)
    return value


def nap():
    time.sleep(0.2)


def recurse(depth):
    return recurse(depth - 1) if depth else spin(0.05)


def outer():
    工人().hot()
    sorted([1], key=key)


def short_lived():
    for number in range(20):
        scope = {"spin": spin}
        exec(f"def made_{number}():\n    spin(0.01)\nmade_{number}()", scope)
        scope.clear()


def elsewhere():
    thread = threading.Thread(target=outer)
    thread.start()
    thread.join()
    if os.fork() == 0:
        key(0)
        key(0)
        os._exit(0)
    os.wait()


def brief_children():
    for _ in range(20):
        if os.fork() == 0:
            spin(0.008)
            os._exit(0)
        os.wait()


def take_both(first, second):
    with first:
        time.sleep(0.1)
        second.acquire()


def deadlock():
    first, second = threading.Lock(), threading.Lock()
    threading.Thread(target=take_both, args=(second, first), daemon=True).start()
    threading.Timer(0.3, print, ["hung"], {"flush": True}).start()
    sorted([1], key=lambda _: take_both(first, second))


def deep():
    recurse(300)
    sys.setrecursionlimit(5000)
    recurse(2000)


time.sleep(0.2)  # a busy recorder needs a moment to notice the interpreter
globals()[sys.argv[1]]()
