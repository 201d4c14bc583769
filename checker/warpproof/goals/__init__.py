"""What is asked of an execution. Every compiled claim and every call of compiled code goes through a `Goal`."""
