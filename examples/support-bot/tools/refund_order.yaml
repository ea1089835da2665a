description: Pay money back on an order.
when: can_refund
parameters:
  - {name: number, type: integer, required: true, instruction: The order's number, usage: 1042}
  - {name: euros, type: number, required: true, instruction: "At most {{ refund_limit }}", usage: 12.50}
  - {name: reason, enum: [damaged, late, returned], required: true, usage: late}
