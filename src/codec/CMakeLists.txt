fwr_add_folders()
