@echo off
rem The command line on the editor's own Node, which on the desktop is Electron.
setlocal
set ELECTRON_RUN_AS_NODE=1
if not defined ROLLSCOPE_EDITOR_NODE set ROLLSCOPE_EDITOR_NODE=node
"%ROLLSCOPE_EDITOR_NODE%" "%~dp0..\dist\cli.js" %*
