"""The extension is loaded by its file name, which PyInstaller cannot follow."""

hiddenimports = ["fastimport._native"]
