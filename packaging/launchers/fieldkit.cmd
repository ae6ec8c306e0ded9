@echo off
rem No blocks in brackets: a bracket in a path or an argument would end one.
setlocal DisableDelayedExpansion
set "PYTHON=%~dp0python\python.exe"
if not exist "%PYTHON%" goto not_unzipped
if "%~1"=="" goto app
"%PYTHON%" -m fieldkit %*
exit /b %errorlevel%

:app
rem A double-click starts in the kit's folder, and what is saved there would be lost at an upgrade.
if /i "%CD%\"=="%~dp0" cd /d "%USERPROFILE%"
set "TERMINAL=%LOCALAPPDATA%\Microsoft\WindowsApps\wt.exe"
if defined WT_SESSION goto here
if not exist "%TERMINAL%" goto here
rem Windows Terminal splits its arguments at semicolons. It keeps a tab open when its program fails.
"%TERMINAL%" -d . "%PYTHON:;=\;%" -m fieldkit
if "%errorlevel%"=="0" exit /b 0

:here
title fieldkit
"%PYTHON%" -m fieldkit
set "STATUS=%errorlevel%"
if not "%STATUS%"=="0" pause
exit /b %STATUS%

:not_unzipped
echo The rest of the kit is missing. Right-click the zip, choose Extract All, and run fieldkit.cmd there. 1>&2
if "%~1"=="" pause
exit /b 2
