import socket
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from scenes import write_video

from handforge.hand.errors import HandforgeError
from handforge.media.video import read_frames, writing_video


def frames(count, shape=(61, 97)):
    """Red grows to the right and green downwards, and blue counts the frames."""
    y, x = np.mgrid[: shape[0], : shape[1]]
    return [np.dstack([2 * x, 3 * y, np.full(shape, 4 * number)]).astype(np.uint8) for number in range(count)]


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_phone_video_comes_upright_and_at_its_own_times(tmp_path, rotation):
    times_ms, pictures = [500, 533, 700, 710, 1500], frames(5)
    read = list(read_frames(write_video(tmp_path / "phone.MOV", pictures, times_ms, rotation)))
    assert [frame.time_s for frame in read] == pytest.approx([0, 0.033, 0.2, 0.21, 1])
    assert all(
        np.abs(frame.rgb.astype(int) - picture).mean() < 2 for frame, picture in zip(read, pictures, strict=True)
    )


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", None)])
def test_a_cut_off_file_gives_its_whole_frames_and_then_says_so(tmp_path, name, options):
    path, read = write_video(tmp_path / name, frames(60), options=options), []
    assert len(list(read_frames(path))) == 60
    path.write_bytes(path.read_bytes()[: int(0.7 * path.stat().st_size)])
    with pytest.raises(HandforgeError, match="is cut off"):
        read.extend(read_frames(path))
    assert 15 < len(read) < 55


def test_a_folder_is_read_in_the_order_of_its_numbers(tmp_path):
    for name, picture in zip(("f1.png", "F2.PNG", "f10.png"), frames(3), strict=True):
        Image.fromarray(picture).save(tmp_path / name)
    (tmp_path / "notes.txt").write_text("x")
    assert [(frame.rgb[0, 0, 2], frame.time_s) for frame in read_frames(tmp_path, 10)] == [(0, 0), (4, 0.1), (8, 0.2)]


def test_a_playlist_opens_nothing_that_it_names(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n")
        for source in (tmp_path / "a.m3u8", address):
            with pytest.raises(HandforgeError):
                next(read_frames(source))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_camera_gives_rgb_and_is_released():
    with mock.patch("cv2.VideoCapture") as capture:
        capture.return_value.read.side_effect = [(True, frames(1)[0][..., ::-1].copy()), (False, None)]
        camera = read_frames("/dev/video2")
        assert (next(camera).rgb == frames(1)[0]).all()
        with pytest.raises(HandforgeError, match="camera 2 stopped after 1 frames"):
            next(camera)
    capture.return_value.release.assert_called_once()


def test_written_video_keeps_times_and_takes_odd_sizes(tmp_path):
    with writing_video(tmp_path / "out.mp4") as video:
        for picture, time_s in zip(frames(3), (0, 0.1, 0.5), strict=True):
            video.write(picture, time_s)
    assert [(frame.time_s, frame.rgb.shape) for frame in read_frames(tmp_path / "out.mp4")] == [
        (time_s, (62, 98, 3)) for time_s in (0, 0.1, 0.5)
    ]
