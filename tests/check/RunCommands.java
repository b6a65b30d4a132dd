import edu.mit.csail.sdg.alloy4.A4Reporter;
import edu.mit.csail.sdg.alloy4.ErrorWarning;
import edu.mit.csail.sdg.alloy4.Version;
import edu.mit.csail.sdg.ast.Command;
import edu.mit.csail.sdg.parser.CompModule;
import edu.mit.csail.sdg.parser.CompUtil;
import edu.mit.csail.sdg.translator.A4Options;
import edu.mit.csail.sdg.translator.TranslateAlloyToKodkod;

/** Has the Alloy Analyzer solve a model's commands (those that match the second argument, if there
 *  is one), and prints a line for each: kind, name, instances expected, instances found, seconds. */
public class RunCommands {
    public static void main(String[] arguments) {
        A4Reporter reporter = new A4Reporter() {
            @Override
            public void warning(ErrorWarning warning) {
                System.out.println("warning " + warning.toString().replace('\n', ' '));
            }
        };
        System.out.println("version " + Version.version());
        CompModule model = CompUtil.parseEverything_fromFile(reporter, null, arguments[0]);
        A4Options options = new A4Options();
        // On these models the inference takes far longer than the solving.
        options.inferPartialInstance = false;
        for (Command command : model.getAllCommands()) {
            if (arguments.length > 1 && !command.label.matches(arguments[1]))
                continue;
            long start = System.nanoTime();
            boolean found = TranslateAlloyToKodkod
                .execute_command(reporter, model.getAllReachableSigs(), command, options)
                .satisfiable();
            System.out.printf("%s %s %d %d %.1f%n", command.check ? "check" : "run", command.label,
                              command.expects, found ? 1 : 0, (System.nanoTime() - start) / 1e9);
        }
    }
}
