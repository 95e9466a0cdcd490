"""Metadata for pip and colcon. It lives here because a [project] table can crash colcon."""

from glob import glob

from setuptools import find_packages, setup

setup(
    name="parol6_sim",
    version="0.1.0",
    description="Exactly labelled datasets, capture and calibration for the PAROL6 arm",
    license="MIT",
    python_requires=">=3.10",
    packages=find_packages(include=["parol6_*"]),
    package_data={"": ["py.typed", "templates/*", "data/urdf/*", "data/config/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/parol6_sim"]),
        ("share/parol6_sim", ["package.xml"]),
        ("share/parol6_sim/urdf", glob("urdf/*")),
        ("share/parol6_sim/config", glob("config/*")),
        ("share/parol6_sim/launch", glob("launch/*.launch.py")),
        # Plain scripts find Python on PATH, so they see a virtual environment. Colcon would
        # write its own Python into an entry point.
        ("lib/parol6_sim", glob("scripts/*")),
    ],
    install_requires=[
        "isal>=1.6",
        "jinja2>=3.0",
        "matplotlib>=3.6",
        "msgpack>=1.0",
        "numba>=0.59",
        "numpy>=1.23",
        "opencv-python-headless>=4.8",
        "pillow>=9.1",
        "platformdirs>=3.0",
        "pooch>=1.7",
        "pybullet>=3.2.6",
        "pydantic>=2.5",
        "pyyaml>=6.0",
        "rich>=13.0",
        "rosbags>=0.11",
        "scipy>=1.10",
        "trimesh>=4.0",
        "typer>=0.16",
        "viser>=1.1.1,<1.2",  # teleop/page_server.py reaches below its public interface.
    ],
    extras_require={
        "hdf5": ["h5py>=3.8"],
        "dask": ["distributed>=2024.1"],
        "serial": ["pyserial>=3.5"],
        "vocabulary": ["torch>=2.2", "transformers>=4.56"],
        "test": [
            "distributed",
            "h5py",
            "hypothesis",
            "mcap-ros2-support",
            "playwright",
            "pycocotools",
            "pyserial",
            "pytest",
            "pytest-xdist",
            "python-fcl",
            "supervision",
            "webdataset",
        ],
    },
    entry_points={"console_scripts": ["parol6 = parol6_cli.main:main"]},
    zip_safe=False,
)
