name: bakeoff
description: Run bakeoff's gate, write the job summary, and keep one comment on the pull request.

inputs:
  suites:
    description: Suite files, folders or patterns such as evals/*.yaml, separated by spaces or lines.
    default: "."
  replay:
    description: A recording to answer from. Without one, the models are called.
    default: ""
  arguments:
    description: More arguments for `bakeoff run`. They are split into words, and no shell sees them.
    default: ""
  working-directory:
    description: The folder that the other paths start from.
    default: "."
  comment:
    description: Whether to comment on the pull request. It needs the permission to write to one.
    default: "true"
  comment-key:
    description: Tells this comment from those of other uses of the action in the same pull request.
    default: default
  token:
    description: The token to comment with. The step that runs the suites is not given it.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: 0 if the gate holds, 1 if it fails, 2 if nothing could run, 3 if a run is incomplete.
    value: ${{ steps.gate.outputs.exit-code }}
  report:
    description: The path of the Markdown report.
    value: ${{ steps.gate.outputs.report }}

# Inputs reach the steps only as environment variables, so none can become part of a script.
runs:
  using: composite
  steps:
    - name: Install bakeoff, unless the job has
      shell: bash
      run: python -P -c "import bakeoff" 2>/dev/null || python -P -m pip install "$GITHUB_ACTION_PATH"
    - name: Run the gate
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BAKEOFF_ACTION_SUITES: ${{ inputs.suites }}
        BAKEOFF_ACTION_REPLAY: ${{ inputs.replay }}
        BAKEOFF_ACTION_ARGUMENTS: ${{ inputs.arguments }}
      run: python "$GITHUB_ACTION_PATH/action/gate.py"
    - name: Comment on the pull request
      if: inputs.comment == 'true'
      shell: bash
      env:
        BAKEOFF_ACTION_REPORT: ${{ steps.gate.outputs.report }}
        BAKEOFF_ACTION_KEY: ${{ inputs.comment-key }}
        BAKEOFF_ACTION_TOKEN: ${{ inputs.token }}
      run: python "$GITHUB_ACTION_PATH/action/comment.py"
    - name: End as the gate did
      shell: bash
      env:
        EXIT_CODE: ${{ steps.gate.outputs.exit-code }}
      run: exit "$EXIT_CODE"
