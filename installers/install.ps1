# Installs warmtray in an environment of its own, then runs `warmtray install` with this script's arguments.
#   install.ps1 [--yes] [--no-autostart] [--statusline] [--hold]
#   install.ps1 --uninstall [--yes] [--purge]
# WARMTRAY_SOURCE names a wheel, a folder or a git+ URL to install; the default is this checkout.
$ErrorActionPreference = 'Stop'
[Console]::OutputEncoding = [Text.Encoding]::UTF8  # for the paths that uv and pipx print

if ($args -contains '--help' -or $args -contains '-h') {
    (Get-Content -LiteralPath $PSCommandPath -TotalCount 4) -replace '^# '
    exit
}

function Test-Command($name) { [bool](Get-Command $name -ErrorAction SilentlyContinue) }
function Test-Present($path) { Test-Path -LiteralPath $path }
function Assert-Success { if ($LASTEXITCODE) { exit $LASTEXITCODE } }
function Exit-With($reason) { [Console]::Error.WriteLine($reason); exit 1 }

$source = if ($env:WARMTRAY_SOURCE) { $env:WARMTRAY_SOURCE } else { Split-Path $PSScriptRoot }

function Get-Environment($tool) {
    switch ($tool) {
        uv { Join-Path (uv tool dir) 'warmtray' }
        pipx { Join-Path (pipx environment --value PIPX_LOCAL_VENVS) 'warmtray' }
        venv { Join-Path $env:LOCALAPPDATA 'Programs\warmtray' }
    }
}

# The one that installed warmtray before, or else the best that is there.
function Select-Tool {
    $present = @('uv', 'pipx' | Where-Object { Test-Command $_ })
    foreach ($name in @('venv') + $present) {
        $folder = Get-Environment $name
        if ((Test-Present (Join-Path $folder 'pyvenv.cfg')) -or (Test-Present "$folder.previous")) { return $name }
    }
    if ($present) { $present[0] } else { 'venv' }
}

$tool = Select-Tool
$environment = Get-Environment $tool
$bin = switch ($tool) {
    uv { uv tool dir --bin }
    pipx { pipx environment --value PIPX_BIN_DIR }
    venv { Join-Path $environment 'Scripts' }
}
$warmtray = Join-Path $bin 'warmtray.exe'
# An upgrade keeps the old environment here, whole, until the new one works.
$previous = "$environment.previous"
$hasStoppedTray = $false

# The Store's Python writes to private copies of AppData and the registry, which Windows never reads.
function Find-Python {
    $ErrorActionPreference = 'Continue'  # or PowerShell 5.1 stops at a program's first line of errors
    $question = "import sys; sys.exit(sys.version_info < (3, 15) or 'WindowsApps' in sys.base_prefix)"
    foreach ($name in 'py', 'python', 'python3' | Where-Object { Test-Command $_ }) {
        & $name -c $question 2>&1 | Out-Null
        if (-not $LASTEXITCODE) { return & $name -X utf8 -c 'import sys; print(sys.executable)' }
    }
    if (Test-Command uv) {
        uv run --quiet --no-project --managed-python --python '>=3.15' python -X utf8 -c 'import sys; print(sys._base_executable)'
        Assert-Success
        return
    }
    Exit-With ("warmtray needs Python 3.15 or later, and not the Microsoft Store's. " +
        'Install uv, which brings its own (winget install astral-sh.uv), and run this again in a new window.')
}

# All but hooks and status lines, which are left to finish.
function Get-OurProcesses {
    $folder = [regex]::Escape($environment + [IO.Path]::DirectorySeparatorChar)
    $ours = $folder + '|' + [regex]::Escape($warmtray)
    Get-CimInstance Win32_Process -Filter "Name LIKE 'python%' OR Name LIKE 'warmtray%'" |
        Where-Object { "$($_.ExecutablePath) $($_.CommandLine)" -match $ours } |
        Where-Object { $_.CommandLine -notmatch 'warmtray-(hook|statusline)' }
}

# Windows cannot move or delete the files of a running program. These two may be carrying someone's work.
function Assert-NoneInTerminals {
    $open = @(Get-OurProcesses | Where-Object { $_.CommandLine -match '\s(run|watch)(\s|$)|tray_app\.proxy' })
    if ($open) {
        $ids = ($open | ForEach-Object { $_.ProcessId }) -join ', '
        Exit-With "End ``warmtray run`` and ``warmtray watch`` first (processes $ids). Nothing was changed."
    }
}

function Stop-Tray {
    foreach ($process in Get-OurProcesses) {
        Stop-Process -Id $process.ProcessId -ErrorAction SilentlyContinue
        $script:hasStoppedTray = $true
    }
}

function Resume-Tray {
    $python = Join-Path $environment 'Scripts\pythonw.exe'
    if ($hasStoppedTray -and (Test-Present $python)) {
        Start-Process -FilePath $python -ArgumentList '-P -m tray_app' -WorkingDirectory $HOME
    }
}

# A rename happens whole or not at all, which deleting does not. It fails for as long as a file inside is open.
function Move-Folder($from, $to) {
    foreach ($attempt in 1..50) {
        try { return [IO.Directory]::Move($from, $to) } catch { Start-Sleep -Milliseconds 200 }
    }
    Exit-With "Another program is using $from. Close Claude Code, and run this again."
}

function Remove-Folder($folder) {
    if (Test-Present $folder) {
        $discarded = "$environment.discarded-$([guid]::NewGuid())"
        Move-Folder $folder $discarded
        Remove-Item -LiteralPath $discarded -Recurse -Force -ErrorAction SilentlyContinue
    }
}

function Restore-Previous {
    if (Test-Present $previous) {
        Remove-Folder $environment
        Move-Folder $previous $environment
        Write-Host 'The upgrade did not finish, so the earlier version is back in place.'
    }
}

function New-Environment($python) {
    switch ($tool) {
        uv { uv tool install --quiet --force --reinstall --compile-bytecode --managed-python --python '>=3.15' $source }
        pipx { pipx install --force --python $python $source }
        venv {
            & $python -m venv $environment
            Assert-Success
            & (Join-Path $bin 'python.exe') -m pip install --quiet --disable-pip-version-check $source
        }
    }
    Assert-Success
    & $warmtray --version
    Assert-Success
}

function Add-Program {
    $python = if ($tool -ne 'uv') { Find-Python }
    Stop-Tray
    Restore-Previous  # after an upgrade that was killed
    $isInstalled = $false
    try {
        if (Test-Present $environment) { Move-Folder $environment $previous }
        New-Environment $python
        $isInstalled = $true
        Remove-Folder $previous
    } finally {
        if (-not $isInstalled) { Restore-Previous; Resume-Tray }
    }
}

function Remove-Program {
    Stop-Tray
    switch ($tool) {
        uv { uv tool uninstall warmtray; Assert-Success }
        pipx { pipx uninstall warmtray; Assert-Success }
        venv { Remove-Folder $environment }
    }
    Remove-Folder $previous
}

Assert-NoneInTerminals

if ($args -contains '--uninstall') {
    $rest = @($args | Where-Object { $_ -ne '--uninstall' })
    $wasGone = -not (Test-Present $warmtray) -or (Test-Present $previous)
    if ($wasGone) {
        Write-Host "The program is gone, and only it knows its files. It is installed in $bin for as long as this takes."
        Add-Program
    } else {
        Write-Host "The program in $bin goes too, once the rest is undone."
    }
    & $warmtray uninstall @rest
    $status = $LASTEXITCODE
    if ($wasGone -or -not $status) { Remove-Program }
    exit $status
}

Write-Host "Installing the program as $warmtray, in an environment of its own. Nothing else changes until you agree."
Add-Program

& $warmtray install @args
$status = $LASTEXITCODE
if ($status -or $args -contains '--no-autostart') { Resume-Tray }
if ($status) {
    Write-Host "The program itself is installed. This script's --uninstall removes it."
    exit $status
}
if (-not (Test-Command warmtray)) { Write-Host "To use the warmtray command, add $bin to your PATH." }
