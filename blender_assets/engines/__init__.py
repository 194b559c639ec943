"""The Blender child process and its two engines. No code outside this folder imports bpy."""
