"""With PyTorch, and its CUDA streams."""

import frameweir
import numpy as np
import pytest
from support import decode_with_ffmpeg, number_of, numbered

SIZE = (200, 120)
BUSY_CYCLES = 20_000_000


def numbers(tensors):
    return [number_of(tensor.cpu().numpy()) for tensor in tensors]


def test_a_tensor_is_the_frame_itself(torch, clip):
    with frameweir.open(clip) as video:
        frame = video[12]
        tensors = [torch.from_dlpack(each) for each in video]
    tensor = torch.from_dlpack(frame)
    assert (tensor.data_ptr(), str(tensor.device)) == (frame.data_ptr, frame.device)
    assert numbers([tensor, *tensors]) == [12, *range(60)]


@pytest.mark.parametrize("held", [0, 8])
def test_a_frame_is_not_reused_before_a_busy_stream_has_read_it(torch, gpu, clip, held):
    copies = []
    with frameweir.open(clip) as video, torch.cuda.stream(torch.cuda.Stream()):
        frames = iter(video)
        first = [next(frames) for _ in range(held)]
        for frame in frames:
            torch.cuda._sleep(BUSY_CYCLES)
            copies.append(torch.from_dlpack(frame).clone())
    torch.cuda.synchronize()
    assert numbers(copies) == list(range(len(first), 60))


def test_a_batch_is_not_reused_before_a_busy_stream_has_read_it(torch, gpu, clip):
    copies = []
    clips = [(clip, [index]) for index in range(60)]
    options = {"size": SIZE, "layout": "hwc", "dtype": torch.float32, "max_decoders": 2}
    with torch.cuda.stream(torch.cuda.Stream()):
        for batch in frameweir.load_clips(clips, **options):
            torch.cuda._sleep(BUSY_CYCLES)
            copies.append(torch.from_dlpack(batch)[0, 0].clone())
    torch.cuda.synchronize()
    assert numbers(copies) == list(range(60))


@pytest.mark.parametrize("names_stream", [False, True])
def test_the_writer_reads_a_tensor_between_its_writes(torch, gpu, tmp_path, names_stream):
    pictures = torch.from_numpy(np.stack([numbered(number) for number in range(20)])).cuda()
    reused, stream = torch.empty_like(pictures[0]), torch.cuda.Stream()
    torch.cuda.synchronize()
    with frameweir.Writer(tmp_path / "out.mp4") as writer, torch.cuda.stream(stream):
        for picture in pictures:
            torch.cuda._sleep(BUSY_CYCLES)
            writer.write(reused.copy_(picture), stream=stream if names_stream else None)
            reused.zero_()
    written = decode_with_ffmpeg(tmp_path / "out.mp4", SIZE)
    assert [number_of(picture) for picture in written] == list(range(20))


def test_torch_fills_a_borrowed_frame_and_runs_as_a_stage(torch, gpu):
    def invert(step):
        with torch.cuda.stream(torch.cuda.ExternalStream(step.stream)):
            pixels = torch.from_dlpack(step.inputs[0])
            torch.bitwise_not(pixels, out=torch.from_dlpack(step.output))

    picture = torch.from_numpy(numbered(5)).cuda()
    with frameweir.Pipeline() as pipeline:
        source = pipeline.input(SIZE, memory="device")
        output = source.kernel(launch=invert).output()
        with source.borrow() as frame:
            torch.cuda._sleep(BUSY_CYCLES)
            torch.from_dlpack(frame).copy_(picture)
        assert numbers([torch.from_dlpack(output.pull())]) == [255 - 5]


def read_on_host(frames):
    import torch

    return torch.from_dlpack(frames[0].cpu()).clone()


@pytest.mark.filterwarnings("ignore:.*fork.*")
@pytest.mark.parametrize(("method", "device"), [("fork", "cpu"), ("spawn", None)])
def test_a_video_is_a_data_set_for_workers(torch, clip, method, device):
    with frameweir.open(clip, device=device, duration=0.4) as video:
        loader = torch.utils.data.DataLoader(
            video, num_workers=1, multiprocessing_context=method, collate_fn=read_on_host
        )
        assert numbers(loader) == list(range(10))
