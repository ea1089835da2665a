description: Get the items and the delivery status of one of the customer's orders.
when: signed_in
parameters:
  - {name: number, type: integer, required: true, instruction: The order's number, usage: 1042}
