"""Random programs of draws, copies and replays over several streams give the same bits graphed as eager."""

import random

import pytest

import treebind_cuda as tc

BYTES, BUFFERS, FORKS, GENERATORS = 8192, 4, 2, 3
DRAWS = [
    ("float32", "uniform", (-1, 1)),
    ("float16", "uniform", ()),
    ("float64", "normal", (1, 2)),
    ("bfloat16", "normal", ()),
    ("int32", "integers", (-5, 1000)),
    ("int64", "integers", (0, 2**40)),
    ("float32", "bernoulli", (0.3,)),
]


def random_step(rng):
    return {
        "kind": rng.choice(["draw", "draw", "copy", "draw through a temporary", "sleep"]),
        "lane": rng.randrange(1 + FORKS),
        "buffers": rng.sample(range(BUFFERS), 2),
        "generator": rng.randrange(GENERATORS),
        "draw": rng.choice(DRAWS),
        "bytes": 8 * rng.randint(1, BYTES // 8),
    }


class Body:
    """Steps on a stream and its forks, with only the waits that their buffers need."""

    def __init__(self, steps, generators):
        self.steps, self.generators = steps, generators
        self.forks = [tc.Stream() for _ in range(FORKS)]
        self.memory = tc.alloc(BUFFERS * BYTES)
        self.memory.fill(0)
        self.finished = tc.current_stream().record_event()

    def run(self):
        lanes, last_lane = [tc.current_stream(), *self.forks], {}
        for fork in self.forks:
            fork.wait_stream(lanes[0])
        for step in self.steps:
            lane = lanes[step["lane"]]
            for buffer in step["buffers"]:
                if last_lane.get(buffer, lane) != lane:
                    lane.wait_stream(last_lane[buffer])
                last_lane[buffer] = lane
            with lane:
                self.take(step)
        for fork in self.forks:
            lanes[0].wait_stream(fork)

    def take(self, step):
        target, source = (self.memory.slice(n * BYTES, n * BYTES + step["bytes"]) for n in step["buffers"])
        dtype, method, args = step["draw"]
        draw = getattr(self.generators[step["generator"]], method)
        match step["kind"]:
            case "draw":
                draw(target.view(dtype), *args)
            case "copy":
                target.copy_from(source)
            case "sleep":
                tc.current_stream().sleep(0.0002)
            case _:
                temporary = tc.alloc(step["bytes"])
                draw(temporary.view(dtype), *args)
                target.copy_from(temporary)


def run_program(seed, graphed):
    rng = random.Random(seed)
    generators = [tc.Generator(rng.getrandbits(64)) for _ in range(GENERATORS)]
    generators[0].grid_threads = 256  # so that small draws take several rounds
    bodies = [Body([random_step(rng) for _ in range(rng.randint(1, 10))], generators) for _ in range(3)]
    graphs = {body: tc.Graph() for body in bodies}
    streams, results = [tc.default_stream(), tc.Stream(), tc.Stream()], []
    for body in bodies if graphed else ():
        with tc.graph(graphs[body]):
            body.run()
    for _ in range(12):
        body, choice = rng.choice(bodies), rng.random()
        if choice < 0.15:
            rng.choice(generators).manual_seed(rng.getrandbits(64))
        with rng.choice(streams):
            body.finished.wait()
            (graphs[body].replay if graphed and choice < 0.8 else body.run)()
            results.append(tc.alloc(body.memory.size))
            results[-1].copy_from(body.memory)
            body.finished.record()
    tc.synchronize()
    return [result.numpy().tobytes() for result in results], [generator.get_state() for generator in generators]


@pytest.mark.parametrize("seed", range(40))
def test_graphed_equals_eager(seed):
    eager = run_program(seed, graphed=False)
    assert len(set(eager[0])) > 1, "the program drew nothing"
    assert run_program(seed, graphed=True) == eager
