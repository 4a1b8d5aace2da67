//! Frames in: the built-in scene, images, video and cameras.
