id: TODO
description: Set the checklist that the user sees for this task. It replaces any earlier one.
when: focus_chain
parameters:
  - name: checklist
    required: true
    instruction: A Markdown task list, with one line for each item
    usage: "- [x] Find the cause\n- [ ] Cover it with a test"
