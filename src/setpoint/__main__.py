from setpoint.commands.main import main

raise SystemExit(main())
